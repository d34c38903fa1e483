-- PostgreSQL's image runs this once, when its volume is empty.
-- The service's role owns no table, so it cannot change the audit log.
\getenv owner_password STATE_OWNER_PASSWORD
\getenv service_password STATE_PASSWORD
CREATE ROLE exportgate_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE exportgate LOGIN PASSWORD :'service_password';
CREATE DATABASE exportgate OWNER exportgate_owner;
