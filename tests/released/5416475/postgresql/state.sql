CREATE FUNCTION public.exportgate_insert_only() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the audit log is insert-only'; END $$;
CREATE TABLE public.tb_export_audit_checkpoint (
    id bigint NOT NULL,
    seq bigint NOT NULL,
    line text NOT NULL
);
COMMENT ON TABLE public.tb_export_audit_checkpoint IS 'Copies, for shipping and for an auditor who has the database alone. The originals are outside it';
CREATE TABLE public.tb_export_audit_event (
    seq bigint NOT NULL,
    hash text NOT NULL,
    body text NOT NULL,
    tenant text DEFAULT ''::text NOT NULL,
    at text,
    type text,
    trace_id text,
    account_id text,
    scene text,
    task_id text,
    sha256 text,
    seal text,
    content_sha256 text
);
CREATE TABLE public.tb_export_audit_reader (
    name text NOT NULL,
    seq bigint DEFAULT '0'::bigint NOT NULL,
    hash text,
    checkpoint_id bigint DEFAULT '0'::bigint NOT NULL,
    held_until timestamp with time zone
);
COMMENT ON TABLE public.tb_export_audit_reader IS 'How far each follower of the log has come';
CREATE TABLE public.tb_export_counter (
    name text NOT NULL,
    labels text NOT NULL,
    value bigint NOT NULL
);
CREATE TABLE public.tb_export_denial_window (
    subject text NOT NULL,
    opened_at timestamp with time zone NOT NULL,
    denials integer NOT NULL,
    actor json NOT NULL,
    summed integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.tb_export_key (
    number bigint NOT NULL,
    key_id text NOT NULL
);
CREATE SEQUENCE public.tb_export_key_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tb_export_key_number_seq OWNED BY public.tb_export_key.number;
CREATE TABLE public.tb_export_message (
    id bigint NOT NULL,
    medium text NOT NULL,
    address text NOT NULL,
    subject text NOT NULL,
    body text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.tb_export_message_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tb_export_message_id_seq OWNED BY public.tb_export_message.id;
CREATE TABLE public.tb_export_pause (
    since timestamp with time zone NOT NULL,
    reason text NOT NULL,
    allowed json NOT NULL
);
CREATE TABLE public.tb_export_signal (
    kind text NOT NULL,
    subject text NOT NULL,
    quiet_until timestamp with time zone NOT NULL
);
CREATE TABLE public.tb_export_step (
    id bigint NOT NULL,
    task_id text NOT NULL,
    stage text NOT NULL,
    number integer NOT NULL,
    input json NOT NULL,
    output json,
    attempt integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    worker text
);
COMMENT ON COLUMN public.tb_export_step.due_at IS 'When a worker may take the step: its lease''s end, or null once it is done';
CREATE SEQUENCE public.tb_export_step_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tb_export_step_id_seq OWNED BY public.tb_export_step.id;
CREATE TABLE public.tb_export_step_up (
    id text NOT NULL,
    login text NOT NULL,
    request text NOT NULL,
    scene text NOT NULL,
    code text,
    code_expires_at timestamp with time zone,
    passed_by text,
    expires_at timestamp with time zone NOT NULL,
    trace_id text DEFAULT ''::text NOT NULL
);
COMMENT ON COLUMN public.tb_export_step_up.login IS 'A keyed hash of the token';
COMMENT ON COLUMN public.tb_export_step_up.request IS 'A hash of all that is asked for';
COMMENT ON COLUMN public.tb_export_step_up.code IS 'A keyed hash';
CREATE TABLE public.tb_export_step_up_lock (
    tenant text DEFAULT ''::text NOT NULL,
    account_id text NOT NULL,
    tries integer NOT NULL,
    forgotten_at timestamp with time zone NOT NULL,
    next_code_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tb_export_store (
    store_id text NOT NULL
);
CREATE TABLE public.tb_export_task (
    id text NOT NULL,
    trace_id text NOT NULL,
    tenant text DEFAULT ''::text NOT NULL,
    owner_id text NOT NULL,
    owner_name text NOT NULL,
    ip text,
    user_agent text,
    scene text NOT NULL,
    format text NOT NULL,
    csv_profile text NOT NULL,
    reason text,
    given_filters json NOT NULL,
    query_json text,
    snapshot_json text,
    snapshot_seal text,
    status text NOT NULL,
    error json,
    counted_rows bigint NOT NULL,
    row_count bigint NOT NULL,
    vanished_rows bigint DEFAULT '0'::bigint NOT NULL,
    shard_count integer DEFAULT 0 NOT NULL,
    shards_done integer DEFAULT 0 NOT NULL,
    file_name text NOT NULL,
    file_key text,
    file_size bigint,
    sha256 text,
    created_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    expires_at timestamp with time zone,
    guards json DEFAULT '[]'::json NOT NULL,
    step_up json,
    encrypt_asked boolean,
    rerun_of text,
    decision json,
    approved_at timestamp with time zone,
    approval_seal text,
    approval_spent boolean DEFAULT false NOT NULL,
    downloaded boolean DEFAULT false NOT NULL,
    content_sha256 text,
    marks json,
    trace_code text,
    ledger_key text,
    ledger_sha256 text,
    ledger_expires_at timestamp with time zone,
    CONSTRAINT ck_task_file_while_completed CHECK (((status = 'completed'::text) = (file_key IS NOT NULL)))
);
CREATE TABLE public.tb_export_ticket (
    digest text NOT NULL,
    task_id text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
COMMENT ON COLUMN public.tb_export_ticket.digest IS 'Of the ticket together with its login''s token';
CREATE TABLE public.tb_export_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.tb_export_worker (
    name text NOT NULL,
    alive_until timestamp with time zone NOT NULL
);
CREATE TABLE public.tb_role_export_field_permission (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    deleted_at timestamp with time zone,
    creator text NOT NULL,
    updater text NOT NULL,
    role_id text NOT NULL,
    scene text NOT NULL,
    field_key text NOT NULL,
    tenant text DEFAULT ''::text NOT NULL
);
CREATE SEQUENCE public.tb_role_export_field_permission_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tb_role_export_field_permission_id_seq OWNED BY public.tb_role_export_field_permission.id;
CREATE TABLE public.tb_role_export_limit (
    tenant text DEFAULT ''::text NOT NULL,
    role_id text NOT NULL,
    scene text NOT NULL,
    max_rows bigint NOT NULL
);
ALTER TABLE ONLY public.tb_export_key ALTER COLUMN number SET DEFAULT nextval('public.tb_export_key_number_seq'::regclass);
ALTER TABLE ONLY public.tb_export_message ALTER COLUMN id SET DEFAULT nextval('public.tb_export_message_id_seq'::regclass);
ALTER TABLE ONLY public.tb_export_step ALTER COLUMN id SET DEFAULT nextval('public.tb_export_step_id_seq'::regclass);
ALTER TABLE ONLY public.tb_role_export_field_permission ALTER COLUMN id SET DEFAULT nextval('public.tb_role_export_field_permission_id_seq'::regclass);
INSERT INTO public.tb_export_audit_checkpoint VALUES (1, 8, '{"checkpoint":{"seq":8,"hash":"5186f9449b3f842d46b2be7fcbb748105a8d4f461f04a101bc6e2816c256eeff","at":"2026-03-01T04:31:00.000Z","first_bad":null,"signatures":{"c6406c51c38e9b46":"U0Hy3mJtMmQsceNgblC/9i2eqWFcb37aL1PevdLaI8zSSjt3EvDhoeSrkQ80nTsU8614+rUAZj0y1g1sWuE5Aw=="},"time_stamp":null,"v":1}}
');
INSERT INTO public.tb_export_audit_checkpoint VALUES (2, 30, '{"checkpoint":{"seq":30,"hash":"42aacfe70a5cbef88172a71dfb09d75cfa3f7d4406a856eb7eb7a6b5cd204048","at":"2026-03-01T04:31:00.000Z","first_bad":null,"signatures":{"c6406c51c38e9b46":"J46HcwsaUiTsAUON2JkZxApnI5G8dUsATmQ9fgCRdASETSxsu6g9tT8FzwvrWSoqdg3fMQGDJ28q+ojxQ36dCA=="},"time_stamp":null,"v":1}}
');
INSERT INTO public.tb_export_audit_event VALUES (1, '48f5992373967eed9d0f13194e959c727de0d97f41b7ed8d802e430d9ea4871e', '{"v":1,"seq":1,"prev":"0000000000000000000000000000000000000000000000000000000000000000","at":"2026-03-01T04:00:00.000Z","type":"grants.changed","trace_id":"dd8c8f0d4c2491f5732f4016c5b38b86","tenant":null,"account_id":"admin","account_name":"Sample Admin","ip":"203.0.113.7","user_agent":"sample-browser","role_id":"sales","role_name":"Sales","own_role":false,"scene":"orders","before":[],"after":["number","phone","status","total","placed_at","courier","items"]}', '', '2026-03-01T04:00:00.000Z', 'grants.changed', 'dd8c8f0d4c2491f5732f4016c5b38b86', 'admin', 'orders', NULL, NULL, '1.754faa70.a3672aa07a8517ebe32fdb65c0447ff55d39dc849dfe3bbe8d5b62ca556c560d', NULL);
INSERT INTO public.tb_export_audit_event VALUES (2, '1fe003fbf60845bbdebc7ae08b592b8e9fba71a92b147dd4070e8413a3dadf08', '{"v":1,"seq":2,"prev":"48f5992373967eed9d0f13194e959c727de0d97f41b7ed8d802e430d9ea4871e","at":"2026-03-01T04:00:00.000Z","type":"grants.changed","trace_id":"36201779018910ecdc333df1aae42782","tenant":null,"account_id":"admin","account_name":"Sample Admin","ip":"203.0.113.7","user_agent":"sample-browser","role_id":"support","role_name":"Support","own_role":false,"scene":"orders","before":[],"after":["number","phone","status","total","placed_at","courier","note","items"]}', '', '2026-03-01T04:00:00.000Z', 'grants.changed', '36201779018910ecdc333df1aae42782', 'admin', 'orders', NULL, NULL, '1.754faa70.4a5ce82fb28eeca699b2e116190c5e6fecd90276077bc87e5a9373626822b4f0', NULL);
INSERT INTO public.tb_export_audit_event VALUES (3, '509e199bc3452b1f9c954a8497f441b0029d89b4889ab9a3b8b01dad46881672', '{"v":1,"seq":3,"prev":"1fe003fbf60845bbdebc7ae08b592b8e9fba71a92b147dd4070e8413a3dadf08","at":"2026-03-01T04:00:00.000Z","type":"limits.changed","trace_id":"d97ea08c690efe8c8c13ef035d3580ee","tenant":null,"account_id":"admin","account_name":"Sample Admin","ip":"203.0.113.7","user_agent":"sample-browser","role_id":"sales","role_name":"Sales","own_role":false,"scene":"orders","before":null,"after":100}', '', '2026-03-01T04:00:00.000Z', 'limits.changed', 'd97ea08c690efe8c8c13ef035d3580ee', 'admin', 'orders', NULL, NULL, '1.754faa70.3798a8ffa6244055f2068135229681957539cf33c71a04d212d360c15b11e05a', NULL);
INSERT INTO public.tb_export_audit_event VALUES (4, '0f726013724eecd2ff1d277e1abaf9e74cfea607f464101d5371c1b3f181ded5', '{"v":1,"seq":4,"prev":"509e199bc3452b1f9c954a8497f441b0029d89b4889ab9a3b8b01dad46881672","at":"2026-03-01T04:00:00.000Z","type":"export.requested","trace_id":"a80168689adf952de9e58bc0d3f04b7b","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"c3d9981ad5904f2e8bacda4e84bac969","scene":"orders","format":"csv","filters":{"week":1},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-f70f96d98af8.csv","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:00:00.000Z', 'export.requested', 'a80168689adf952de9e58bc0d3f04b7b', 'ann', 'orders', 'c3d9981ad5904f2e8bacda4e84bac969', NULL, '1.754faa70.4b977a8873002a7fb468bbbdbe96c5950f81c4b74f23b17064a1ebb9d588ee79', NULL);
INSERT INTO public.tb_export_audit_event VALUES (5, '40e167d03b2ef82a528d20a18b56477249d3e0d79324ad80ccead37ad1bc1168', '{"v":1,"seq":5,"prev":"0f726013724eecd2ff1d277e1abaf9e74cfea607f464101d5371c1b3f181ded5","at":"2026-03-01T04:00:00.000Z","type":"export.started","trace_id":"a80168689adf952de9e58bc0d3f04b7b","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"c3d9981ad5904f2e8bacda4e84bac969","scene":"orders","format":"csv","filters":{"week":1},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-f70f96d98af8.csv","sha256":null}', '', '2026-03-01T04:00:00.000Z', 'export.started', 'a80168689adf952de9e58bc0d3f04b7b', 'ann', 'orders', 'c3d9981ad5904f2e8bacda4e84bac969', NULL, '1.754faa70.aa573649de6c5d902d0caacba72d7a8f1530c9668ccaeb55df942f608264c82c', NULL);
INSERT INTO public.tb_export_audit_event VALUES (6, '1d79e07a88a2ac992a016238d9a54e6cca7dff506e11405d7b5002d55c237545', '{"v":1,"seq":6,"prev":"40e167d03b2ef82a528d20a18b56477249d3e0d79324ad80ccead37ad1bc1168","at":"2026-03-01T04:00:00.000Z","type":"export.completed","trace_id":"a80168689adf952de9e58bc0d3f04b7b","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"c3d9981ad5904f2e8bacda4e84bac969","scene":"orders","format":"csv","filters":{"week":1},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-f70f96d98af8.csv","sha256":"03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515","file_size":2123,"counted_rows":24,"vanished_rows":0,"encrypted":false,"content_sha256":"03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515","marks":{"v":1,"layers":["quoting","ledger"],"field":"number","bits_per_row":6.7},"ledger_sha256":"50b1046f8715f1544df82065cd1057fc89bfa8d3585b1fff2f447886cfa9186d"}', '', '2026-03-01T04:00:00.000Z', 'export.completed', 'a80168689adf952de9e58bc0d3f04b7b', 'ann', 'orders', 'c3d9981ad5904f2e8bacda4e84bac969', '03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515', '1.754faa70.c545204500070757d074604ed69634a4d24877137a531090993e8e637e5bdf30', '03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515');
INSERT INTO public.tb_export_audit_event VALUES (7, '3fc70993443eff33beba074b0f34d78e064734914137d3f58214c95a0a17bfdc', '{"v":1,"seq":7,"prev":"1d79e07a88a2ac992a016238d9a54e6cca7dff506e11405d7b5002d55c237545","at":"2026-03-01T04:00:00.000Z","type":"export.downloaded","trace_id":"a80168689adf952de9e58bc0d3f04b7b","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"c3d9981ad5904f2e8bacda4e84bac969","scene":"orders","format":"csv","filters":{"week":1},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-f70f96d98af8.csv","sha256":"03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515","first_byte":0,"last_byte":2122}', '', '2026-03-01T04:00:00.000Z', 'export.downloaded', 'a80168689adf952de9e58bc0d3f04b7b', 'ann', 'orders', 'c3d9981ad5904f2e8bacda4e84bac969', '03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515', '1.754faa70.d35e43c9a8a25ddda1bd69bb6f3b25186eeb4af7fefa8a6dc23d598dcb2810bf', NULL);
INSERT INTO public.tb_export_audit_event VALUES (8, '5186f9449b3f842d46b2be7fcbb748105a8d4f461f04a101bc6e2816c256eeff', '{"v":1,"seq":8,"prev":"3fc70993443eff33beba074b0f34d78e064734914137d3f58214c95a0a17bfdc","at":"2026-03-01T04:31:00.000Z","type":"export.expired","trace_id":"a80168689adf952de9e58bc0d3f04b7b","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"c3d9981ad5904f2e8bacda4e84bac969","scene":"orders","format":"csv","filters":{"week":1},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-f70f96d98af8.csv","sha256":"03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515","downloaded":true}', '', '2026-03-01T04:31:00.000Z', 'export.expired', 'a80168689adf952de9e58bc0d3f04b7b', 'ann', 'orders', 'c3d9981ad5904f2e8bacda4e84bac969', '03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515', '1.754faa70.941eae5e223ca6afcf230d1de7ad1ce4d607bd34cbdf18de618adcfc823461c4', NULL);
INSERT INTO public.tb_export_audit_event VALUES (9, 'ae2e65d2f2dbe314b8495a88acb74af9f9ed4637836b367f18a75861bf879aeb', '{"v":1,"seq":9,"prev":"5186f9449b3f842d46b2be7fcbb748105a8d4f461f04a101bc6e2816c256eeff","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"e7db3ce62549f42afaadd67b54040e86","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"0aec5d3847c44de9b0f544bfc9c404c8","scene":"orders","format":"xlsx","filters":{"week":2},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-83823257d07b.xlsx","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', 'e7db3ce62549f42afaadd67b54040e86', 'ann', 'orders', '0aec5d3847c44de9b0f544bfc9c404c8', NULL, '1.754faa70.9cb7ab26dda1cc213632d8b8e28a3d98164330fdd05fc5f2523ab16ec4f0b4da', NULL);
INSERT INTO public.tb_export_audit_event VALUES (10, '1fa0832925dff4c2b1a78aed8f90f8a939102c09f48f98d2d9dea4dec5fa7420', '{"v":1,"seq":10,"prev":"ae2e65d2f2dbe314b8495a88acb74af9f9ed4637836b367f18a75861bf879aeb","at":"2026-03-01T04:31:00.000Z","type":"export.started","trace_id":"e7db3ce62549f42afaadd67b54040e86","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"0aec5d3847c44de9b0f544bfc9c404c8","scene":"orders","format":"xlsx","filters":{"week":2},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-83823257d07b.xlsx","sha256":null}', '', '2026-03-01T04:31:00.000Z', 'export.started', 'e7db3ce62549f42afaadd67b54040e86', 'ann', 'orders', '0aec5d3847c44de9b0f544bfc9c404c8', NULL, '1.754faa70.a98ff8a0824cfc37e40db8bb93815ca2d77285f447099886189e24b2c30d5ab2', NULL);
INSERT INTO public.tb_export_audit_event VALUES (11, '7bffd2ce8c4183554e35775afbbf6a25370dedf38e7eaad44fb0a9ba686eab23', '{"v":1,"seq":11,"prev":"1fa0832925dff4c2b1a78aed8f90f8a939102c09f48f98d2d9dea4dec5fa7420","at":"2026-03-01T04:31:00.000Z","type":"export.completed","trace_id":"e7db3ce62549f42afaadd67b54040e86","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"0aec5d3847c44de9b0f544bfc9c404c8","scene":"orders","format":"xlsx","filters":{"week":2},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-83823257d07b.xlsx","sha256":"6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c","file_size":12247,"counted_rows":24,"vanished_rows":0,"encrypted":false,"content_sha256":"6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c","marks":{"v":1,"layers":["property","defined_name","style_name","note","footer","background","colour","ledger"],"field":"number","bits_per_row":12.0},"ledger_sha256":"2f71e002d43e479edd7e405b8649b309602f696ff9c747e7364b34af3d1e3dd0"}', '', '2026-03-01T04:31:00.000Z', 'export.completed', 'e7db3ce62549f42afaadd67b54040e86', 'ann', 'orders', '0aec5d3847c44de9b0f544bfc9c404c8', '6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c', '1.754faa70.7106ca0e1348c77a32363b4c6b8cd7551be79a49769f40b3575369059339e147', '6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c');
INSERT INTO public.tb_export_audit_event VALUES (12, 'be539064885885a020abbba6bd091fd48ae8c478a5d50aa39199684337687fda', '{"v":1,"seq":12,"prev":"7bffd2ce8c4183554e35775afbbf6a25370dedf38e7eaad44fb0a9ba686eab23","at":"2026-03-01T04:31:00.000Z","type":"export.downloaded","trace_id":"e7db3ce62549f42afaadd67b54040e86","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"0aec5d3847c44de9b0f544bfc9c404c8","scene":"orders","format":"xlsx","filters":{"week":2},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-83823257d07b.xlsx","sha256":"6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c","first_byte":0,"last_byte":12246}', '', '2026-03-01T04:31:00.000Z', 'export.downloaded', 'e7db3ce62549f42afaadd67b54040e86', 'ann', 'orders', '0aec5d3847c44de9b0f544bfc9c404c8', '6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c', '1.754faa70.b3df4ce0925ee8af2415c49cfcb92e87e20f91abdcf8145fd602ebac66c019a6', NULL);
INSERT INTO public.tb_export_audit_event VALUES (13, 'a143305def999dc2d089321605c86cb1a33b3d0d88426246f8ab98099781d044', '{"v":1,"seq":13,"prev":"be539064885885a020abbba6bd091fd48ae8c478a5d50aa39199684337687fda","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"2fc132b278904471bf12f0f58a14be70","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"31315ca850e242ca8aa234a5a78f0e87","scene":"orders","format":"csv","filters":{"week":3},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-e7bb668b0d57.csv","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '2fc132b278904471bf12f0f58a14be70', 'ann', 'orders', '31315ca850e242ca8aa234a5a78f0e87', NULL, '1.754faa70.9ff5fd9ad344219f2021b765b219ac45da583fa2c2bfdf68fbde9e3e32083adf', NULL);
INSERT INTO public.tb_export_audit_event VALUES (14, '8fa6cc82e7bf1a77d32e5d214da3a6972be8ab6c16b73120d58dfecf006d7ebf', '{"v":1,"seq":14,"prev":"a143305def999dc2d089321605c86cb1a33b3d0d88426246f8ab98099781d044","at":"2026-03-01T04:31:00.000Z","type":"export.started","trace_id":"2fc132b278904471bf12f0f58a14be70","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"31315ca850e242ca8aa234a5a78f0e87","scene":"orders","format":"csv","filters":{"week":3},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-e7bb668b0d57.csv","sha256":null}', '', '2026-03-01T04:31:00.000Z', 'export.started', '2fc132b278904471bf12f0f58a14be70', 'ann', 'orders', '31315ca850e242ca8aa234a5a78f0e87', NULL, '1.754faa70.760607d1bf8171aab17947e7db47e2a3c658c97b3e2f484f5aae1b67d7011dc8', NULL);
INSERT INTO public.tb_export_audit_event VALUES (15, 'ca92422b711cb417491390514f082bfb89d1b10b9a83b893e8122a3d31378063', '{"v":1,"seq":15,"prev":"8fa6cc82e7bf1a77d32e5d214da3a6972be8ab6c16b73120d58dfecf006d7ebf","at":"2026-03-01T04:31:00.000Z","type":"export.failed","trace_id":"2fc132b278904471bf12f0f58a14be70","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"31315ca850e242ca8aa234a5a78f0e87","scene":"orders","format":"csv","filters":{"week":3},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-e7bb668b0d57.csv","sha256":null,"code":"unreadable_value","detail":"In the row with key ''98'', the value of Total is not a number of a size that can be shown. Have it mended, or filter that row out.","causes":[{"error":"exportgate.errors.base.ProblemError","sqlstate":null,"code":null,"frames":["exportgate.tasks.runner:64 in run_next","exportgate.tasks.runner:89 in _run","exportgate.tasks.runner:108 in _shard","exportgate.tasks.shard:33 in render_shard","exportgate.scenes.reading:46 in read_rows","exportgate.scenes.reading:73 in read","exportgate.scenes.reading:168 in _show"]}]}', '', '2026-03-01T04:31:00.000Z', 'export.failed', '2fc132b278904471bf12f0f58a14be70', 'ann', 'orders', '31315ca850e242ca8aa234a5a78f0e87', NULL, '1.754faa70.1c66d742cf557dbf0f96e0d2511f5850fd795d3e1abbddec1bd09c0d8806718f', NULL);
INSERT INTO public.tb_export_audit_event VALUES (16, 'd0fa62f243b5fadd8f16cf5a536ba51d344102a652a1da800ee81b0ea0a5ec12', '{"v":1,"seq":16,"prev":"ca92422b711cb417491390514f082bfb89d1b10b9a83b893e8122a3d31378063","at":"2026-03-01T04:31:00.000Z","type":"export.denied","trace_id":"d0ea61f2775955e520067179853eaa5d","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","route":"POST /export-tasks","status":403,"code":"over_cap","detail":"More rows match than the 100 that your roles may export at once. Narrow the filters.","causes":[],"scene":"orders","task_id":null,"filters":{}}', '', '2026-03-01T04:31:00.000Z', 'export.denied', 'd0ea61f2775955e520067179853eaa5d', 'ann', 'orders', NULL, NULL, '1.754faa70.2a8cddacf62f03550a6a9462deaaaa10935e3c767ac61256ba7405cc4d1875ba', NULL);
INSERT INTO public.tb_export_audit_event VALUES (17, 'ab318841d9b1807cf93183ca5fe9a763b552549a290ae2959a83b522e1897601', '{"v":1,"seq":17,"prev":"d0fa62f243b5fadd8f16cf5a536ba51d344102a652a1da800ee81b0ea0a5ec12","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"4c11c69a17cbb31537ae4f55de7a5385","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"f419c5dfe2b84a3d93315c2ddae84482","scene":"orders","format":"csv","filters":{"week":4},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-2e03da375b02.csv","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '4c11c69a17cbb31537ae4f55de7a5385', 'ann', 'orders', 'f419c5dfe2b84a3d93315c2ddae84482', NULL, '1.754faa70.9b52b8527c7fe041eb3b44fa28358680a56a2f1bc573df4829bcceb5a92b2fea', NULL);
INSERT INTO public.tb_export_audit_event VALUES (18, 'e5a1fdc2db6ea3cb88ccc44bd19a5ae9fc5a0f035ca895d37e17df053efc21ad', '{"v":1,"seq":18,"prev":"ab318841d9b1807cf93183ca5fe9a763b552549a290ae2959a83b522e1897601","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"9df75ef0b862e52f7a82a1d12bafc344","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"55a44e088eca454a9a6b7f2f5e40b28e","scene":"orders","format":"xlsx","filters":{"week":5},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-c48ea17bc1b4.xlsx","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '9df75ef0b862e52f7a82a1d12bafc344', 'ann', 'orders', '55a44e088eca454a9a6b7f2f5e40b28e', NULL, '1.754faa70.8a59963d125b9bf4b485e033baa1f29b18c5f48393cfddc64d70c0c6dd03f541', NULL);
INSERT INTO public.tb_export_audit_event VALUES (19, '491e556921eb642aaa57a956d99e6c59aff3fb8a723f4e05c307d4714317a264', '{"v":1,"seq":19,"prev":"e5a1fdc2db6ea3cb88ccc44bd19a5ae9fc5a0f035ca895d37e17df053efc21ad","at":"2026-03-01T04:31:00.000Z","type":"export.started","trace_id":"4c11c69a17cbb31537ae4f55de7a5385","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"f419c5dfe2b84a3d93315c2ddae84482","scene":"orders","format":"csv","filters":{"week":4},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-2e03da375b02.csv","sha256":null}', '', '2026-03-01T04:31:00.000Z', 'export.started', '4c11c69a17cbb31537ae4f55de7a5385', 'ann', 'orders', 'f419c5dfe2b84a3d93315c2ddae84482', NULL, '1.754faa70.1d40b2d66af74a4bb3208cde3374e3a5aec4edd5a5dd1cf9b3adfec7e198f117', NULL);
INSERT INTO public.tb_export_audit_event VALUES (20, 'f2eb518cb2d7d00b3238d374db249bc07e1f9041d13fd28754ef0aa89dda6919', '{"v":1,"seq":20,"prev":"491e556921eb642aaa57a956d99e6c59aff3fb8a723f4e05c307d4714317a264","at":"2026-03-01T04:31:00.000Z","type":"export.started","trace_id":"9df75ef0b862e52f7a82a1d12bafc344","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"55a44e088eca454a9a6b7f2f5e40b28e","scene":"orders","format":"xlsx","filters":{"week":5},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-c48ea17bc1b4.xlsx","sha256":null}', '', '2026-03-01T04:31:00.000Z', 'export.started', '9df75ef0b862e52f7a82a1d12bafc344', 'ann', 'orders', '55a44e088eca454a9a6b7f2f5e40b28e', NULL, '1.754faa70.70b0503e330452fcf6368ff23c216ae5b7bf9187e8e093498de7680c332bc3cf', NULL);
INSERT INTO public.tb_export_audit_event VALUES (21, 'ccb0c5bd1b595e093f945d9f7e2fa3214b5fcab9ced026079be1b01c07ee8bf2', '{"v":1,"seq":21,"prev":"f2eb518cb2d7d00b3238d374db249bc07e1f9041d13fd28754ef0aa89dda6919","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"4e374655d6fbd039b65f1f4c2afa99c6","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"e2f2e23415fb411aa63855643f58f7db","scene":"orders","format":"csv","filters":{"week":6},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-76eb4ec8096c.csv","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '4e374655d6fbd039b65f1f4c2afa99c6', 'ann', 'orders', 'e2f2e23415fb411aa63855643f58f7db', NULL, '1.754faa70.6b0f9e95ca3ccc1b1aee5b84a2fda5fd7b6f0040aebf58099f1ff19550a6c5fe', NULL);
INSERT INTO public.tb_export_audit_event VALUES (22, 'f950b376517fc5e782841a4b0f29501eba3d617ab5391dd5e7e99b80bdf1a6d5', '{"v":1,"seq":22,"prev":"ccb0c5bd1b595e093f945d9f7e2fa3214b5fcab9ced026079be1b01c07ee8bf2","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"033a366555d7de56670e84d1120735e5","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"b2167a80064d4328861632fa261d75a2","scene":"orders","format":"xlsx","filters":{"week":7},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-3d71d30ca157.xlsx","sha256":null,"reason":null,"scope":{"in":"shop","values":[1]},"guards":[],"step_up":null,"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '033a366555d7de56670e84d1120735e5', 'ann', 'orders', 'b2167a80064d4328861632fa261d75a2', NULL, '1.754faa70.d0b9532fb337361af06d4ee0a8469e2bbe02d6edc1bd1b26700e29077fe10ebb', NULL);
INSERT INTO public.tb_export_audit_event VALUES (23, '2a18583f17e7a8d3fd4a965edf0ecba96cc5e20ec8de20f10ee50d0f340d2a67', '{"v":1,"seq":23,"prev":"f950b376517fc5e782841a4b0f29501eba3d617ab5391dd5e7e99b80bdf1a6d5","at":"2026-03-01T04:31:00.000Z","type":"export.started","trace_id":"4e374655d6fbd039b65f1f4c2afa99c6","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"e2f2e23415fb411aa63855643f58f7db","scene":"orders","format":"csv","filters":{"week":6},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-76eb4ec8096c.csv","sha256":null}', '', '2026-03-01T04:31:00.000Z', 'export.started', '4e374655d6fbd039b65f1f4c2afa99c6', 'ann', 'orders', 'e2f2e23415fb411aa63855643f58f7db', NULL, '1.754faa70.19d3bd9016b0e028895cbf4c20079f140478d380fcab10834fdde4abc0bb21fd', NULL);
INSERT INTO public.tb_export_audit_event VALUES (24, '09a29924d8d1ccfe9c7e24336387c0ad007d4246a8c9f8abf111ff38e2c27ac8', '{"v":1,"seq":24,"prev":"2a18583f17e7a8d3fd4a965edf0ecba96cc5e20ec8de20f10ee50d0f340d2a67","at":"2026-03-01T04:31:00.000Z","type":"export.started","trace_id":"033a366555d7de56670e84d1120735e5","tenant":null,"account_id":"ann","account_name":"Sample Ann","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"b2167a80064d4328861632fa261d75a2","scene":"orders","format":"xlsx","filters":{"week":7},"fields":["number","phone","status","total","placed_at","courier","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"],"row_count":24,"file_name":"Sample_orders-3d71d30ca157.xlsx","sha256":null}', '', '2026-03-01T04:31:00.000Z', 'export.started', '033a366555d7de56670e84d1120735e5', 'ann', 'orders', 'b2167a80064d4328861632fa261d75a2', NULL, '1.754faa70.19b4fd73c2392bd66a533f2eefc734d6b9c51ac4e1b06a93f381335f1007958e', NULL);
INSERT INTO public.tb_export_audit_event VALUES (25, '637da497cf0ea118fe21b4ab0ddd06b4f058bc5850defd6dfafcb5c72dd091fd', '{"v":1,"seq":25,"prev":"09a29924d8d1ccfe9c7e24336387c0ad007d4246a8c9f8abf111ff38e2c27ac8","at":"2026-03-01T04:31:00.000Z","type":"export.denied","trace_id":"69b53d1faff6d9604bc6613a8491c479","tenant":null,"account_id":"bob","account_name":"Sample Bob","ip":"203.0.113.7","user_agent":"sample-browser","route":"POST /export-tasks","status":403,"code":"step_up_required","detail":"Confirm that it is you, then send the request again. It has sensitive fields: Note. It filters on a masked or sensitive field.","causes":[],"scene":"orders","task_id":null,"filters":{"week":8,"note":"urgent"}}', '', '2026-03-01T04:31:00.000Z', 'export.denied', '69b53d1faff6d9604bc6613a8491c479', 'bob', 'orders', NULL, NULL, '1.754faa70.6590bc48c5110040fea91bc98b58e4aad9b7d2eb14786e01433b2124713107ba', NULL);
INSERT INTO public.tb_export_audit_event VALUES (26, '7841ba85ebf9e4131eb30d8902e7069bb3d4c95a2a06a69cc6645e9c3fcb3b74', '{"v":1,"seq":26,"prev":"637da497cf0ea118fe21b4ab0ddd06b4f058bc5850defd6dfafcb5c72dd091fd","at":"2026-03-01T04:31:00.000Z","type":"step_up.passed","trace_id":"69b53d1faff6d9604bc6613a8491c479","tenant":null,"account_id":"bob","account_name":"Sample Bob","ip":"203.0.113.7","user_agent":"sample-browser","scene":"orders","challenge_id":"8da747ca7b166d32ee977c6ef1d86dd4","method":"password"}', '', '2026-03-01T04:31:00.000Z', 'step_up.passed', '69b53d1faff6d9604bc6613a8491c479', 'bob', 'orders', NULL, NULL, '1.754faa70.9fa3576f7f8e9e7a49d5169e89cbce0aa884ef5023ed88f2a00103e7e1fddc4b', NULL);
INSERT INTO public.tb_export_audit_event VALUES (27, 'f7e3c09374cc62c27315f68383a2c249243e27052f015722e5aa256f1b67f58b', '{"v":1,"seq":27,"prev":"7841ba85ebf9e4131eb30d8902e7069bb3d4c95a2a06a69cc6645e9c3fcb3b74","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"809b1e764327bdcca771acb768c9b437","tenant":null,"account_id":"bob","account_name":"Sample Bob","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"c99793c4a2724f649ba6564912d4c508","scene":"orders","format":"csv","filters":{"week":8,"note":"urgent"},"fields":["number","phone","status","total","placed_at","courier","note","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Note","Item 1","Item 2"],"row_count":14,"file_name":"Sample_orders-da0ecf680ef0.csv","sha256":null,"reason":null,"scope":{"in":"shop","values":[2]},"guards":[{"guard":"step_up","code":"sensitive_fields","detail":"It has sensitive fields: Note."},{"guard":"step_up","code":"guarded_filter","detail":"It filters on a masked or sensitive field."}],"step_up":{"challenge_id":"8da747ca7b166d32ee977c6ef1d86dd4","trace_id":"69b53d1faff6d9604bc6613a8491c479","method":"password"},"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '809b1e764327bdcca771acb768c9b437', 'bob', 'orders', 'c99793c4a2724f649ba6564912d4c508', NULL, '1.754faa70.ba500857b14b0c6b39dad4804e682fb1fe78302dab947cd48f3fc1e5194c61a2', NULL);
INSERT INTO public.tb_export_audit_event VALUES (28, 'e84c1751ac9d84dda8651030c67abf41ab6a2dc1ff58a92098a7c662a3e42079', '{"v":1,"seq":28,"prev":"f7e3c09374cc62c27315f68383a2c249243e27052f015722e5aa256f1b67f58b","at":"2026-03-01T04:31:00.000Z","type":"export.denied","trace_id":"2d1416d57ac9228894b38442c0a33683","tenant":null,"account_id":"bob","account_name":"Sample Bob","ip":"203.0.113.7","user_agent":"sample-browser","route":"POST /export-tasks","status":403,"code":"step_up_required","detail":"Confirm that it is you, then send the request again. It needs approval. It has sensitive fields: Note. It has 48 rows, more than 30.","causes":[],"scene":"orders","task_id":null,"filters":{"up_to_week":2}}', '', '2026-03-01T04:31:00.000Z', 'export.denied', '2d1416d57ac9228894b38442c0a33683', 'bob', 'orders', NULL, NULL, '1.754faa70.3fa8408e3fada5f78a340bcb43fb96f1bab45952e8527b41ba5c15fdd5f9d513', NULL);
INSERT INTO public.tb_export_audit_event VALUES (29, 'fbfbb8900dec222732eddc8a5285d6e81411748cb547cbc7a7f22375b17ffa33', '{"v":1,"seq":29,"prev":"e84c1751ac9d84dda8651030c67abf41ab6a2dc1ff58a92098a7c662a3e42079","at":"2026-03-01T04:31:00.000Z","type":"step_up.passed","trace_id":"2d1416d57ac9228894b38442c0a33683","tenant":null,"account_id":"bob","account_name":"Sample Bob","ip":"203.0.113.7","user_agent":"sample-browser","scene":"orders","challenge_id":"0c04ac118fcc6cc4aef005b80f251d75","method":"password"}', '', '2026-03-01T04:31:00.000Z', 'step_up.passed', '2d1416d57ac9228894b38442c0a33683', 'bob', 'orders', NULL, NULL, '1.754faa70.9f8600885075d555f96f6c816e39a26ec0a031216ac2a2c3dd05a604cea36b43', NULL);
INSERT INTO public.tb_export_audit_event VALUES (30, '42aacfe70a5cbef88172a71dfb09d75cfa3f7d4406a856eb7eb7a6b5cd204048', '{"v":1,"seq":30,"prev":"fbfbb8900dec222732eddc8a5285d6e81411748cb547cbc7a7f22375b17ffa33","at":"2026-03-01T04:31:00.000Z","type":"export.requested","trace_id":"905ff7069304499f774bdfc88d348f4a","tenant":null,"account_id":"bob","account_name":"Sample Bob","ip":"203.0.113.7","user_agent":"sample-browser","task_id":"2d1a5cd1f2a04725829a9e50fe983e5e","scene":"orders","format":"xlsx","filters":{"up_to_week":2},"fields":["number","phone","status","total","placed_at","courier","note","items"],"columns":["Number","Phone","Status","Total","Placed","Courier","Note","Item 1","Item 2"],"row_count":48,"file_name":"Sample_orders-acfe386da92c.xlsx","sha256":null,"reason":"Sample reason","scope":{"in":"shop","values":[2]},"guards":[{"guard":"step_up","code":"needs_approval","detail":"It needs approval."},{"guard":"step_up","code":"sensitive_fields","detail":"It has sensitive fields: Note."},{"guard":"approval","code":"many_rows","detail":"It has 48 rows, more than 30."}],"step_up":{"challenge_id":"0c04ac118fcc6cc4aef005b80f251d75","trace_id":"2d1416d57ac9228894b38442c0a33683","method":"password"},"rerun_of":null,"approval":null}', '', '2026-03-01T04:31:00.000Z', 'export.requested', '905ff7069304499f774bdfc88d348f4a', 'bob', 'orders', '2d1a5cd1f2a04725829a9e50fe983e5e', NULL, '1.754faa70.7c91be752c1ef81ea75a3861d59fe6dab129904db55ce38466ddb4712cbce1fc', NULL);
INSERT INTO public.tb_export_audit_reader VALUES ('signals', 30, NULL, 0, NULL);
INSERT INTO public.tb_export_audit_reader VALUES ('counters', 30, NULL, 0, NULL);
INSERT INTO public.tb_export_counter VALUES ('tasks_completed', '["orders"]', 2);
INSERT INTO public.tb_export_counter VALUES ('rows_counted', '["orders"]', 48);
INSERT INTO public.tb_export_counter VALUES ('rows_written', '["orders"]', 48);
INSERT INTO public.tb_export_counter VALUES ('row_count_mismatches', '["orders"]', 0);
INSERT INTO public.tb_export_counter VALUES ('tasks_failed', '["orders"]', 1);
INSERT INTO public.tb_export_counter VALUES ('task_failure_causes', '["unreadable_value"]', 1);
INSERT INTO public.tb_export_counter VALUES ('refusals', '["orders", "over_cap"]', 1);
INSERT INTO public.tb_export_counter VALUES ('refusals', '["orders", "step_up_required"]', 2);
INSERT INTO public.tb_export_denial_window VALUES ('[null, "ann"]', '2026-03-01 01:01:00-03:30', 1, '{"trace_id": "d0ea61f2775955e520067179853eaa5d", "tenant": null, "account_id": "ann", "account_name": "Sample Ann", "ip": "203.0.113.7", "user_agent": "sample-browser"}', 0);
INSERT INTO public.tb_export_denial_window VALUES ('[null, "bob"]', '2026-03-01 01:01:00-03:30', 2, '{"trace_id": "69b53d1faff6d9604bc6613a8491c479", "tenant": null, "account_id": "bob", "account_name": "Sample Bob", "ip": "203.0.113.7", "user_agent": "sample-browser"}', 0);
INSERT INTO public.tb_export_key VALUES (1, '754faa70');
INSERT INTO public.tb_export_step VALUES (21, '55a44e088eca454a9a6b7f2f5e40b28e', 'shard', 1, '{"keys": "exports/55a44e088eca454a9a6b7f2f5e40b28e/dispatch-0-1/1", "keys_sha256": "4541b724b10d6da3247e6f37aca1e73a803b4516303f6f3d60a3d1573bf2f402", "first_row": 10, "row_count": 10, "stand_in": null}', '{"key": "exports/55a44e088eca454a9a6b7f2f5e40b28e/shard-1-1/part", "size": 812, "row_count": 10, "widths": [17, 11, 6, 5, 19, 9, 3, 8], "fingerprints": 10, "fingerprints_sha256": "e60aeabeb8267e28b1774bbe28c897f118401f14f53c22317014b895cd4ad2a6", "mark_bits": 120.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (15, 'f419c5dfe2b84a3d93315c2ddae84482', 'dispatch', 0, '{}', '{}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (25, 'e2f2e23415fb411aa63855643f58f7db', 'dispatch', 0, '{}', '{}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (19, 'f419c5dfe2b84a3d93315c2ddae84482', 'shard', 2, '{"keys": "exports/f419c5dfe2b84a3d93315c2ddae84482/dispatch-0-1/2", "keys_sha256": "a96e34f007f6f646ef390061566995542f8714d2e99c59329a7313beeaac78f6", "first_row": 20, "row_count": 4, "stand_in": null}', '{"key": "exports/f419c5dfe2b84a3d93315c2ddae84482/shard-2-1/part", "size": 371, "row_count": 4, "widths": [], "fingerprints": 4, "fingerprints_sha256": "2255877b4d12e69537aba52ccf6f8a6dd879db2f193e6629e497bdfde9d03321", "mark_bits": 25.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (16, '55a44e088eca454a9a6b7f2f5e40b28e', 'dispatch', 0, '{}', '{}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (23, 'f419c5dfe2b84a3d93315c2ddae84482', 'finalize', 0, '{"stand_in": null}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step VALUES (17, 'f419c5dfe2b84a3d93315c2ddae84482', 'shard', 0, '{"keys": "exports/f419c5dfe2b84a3d93315c2ddae84482/dispatch-0-1/0", "keys_sha256": "66ba79950e809b2fde690f40a22e6e61fc9e69e5be83bdefaf9e7aa7bf6b5386", "first_row": 0, "row_count": 10, "stand_in": null}', '{"key": "exports/f419c5dfe2b84a3d93315c2ddae84482/shard-0-1/part", "size": 910, "row_count": 10, "widths": [], "fingerprints": 10, "fingerprints_sha256": "34d34a3a27dce6a0b36e749d2bd57d6c4eca7aa26f9308f1bfe41de363481b7d", "mark_bits": 68.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (20, '55a44e088eca454a9a6b7f2f5e40b28e', 'shard', 0, '{"keys": "exports/55a44e088eca454a9a6b7f2f5e40b28e/dispatch-0-1/0", "keys_sha256": "116a920ead63aa8e90ae26a4e2e50fdf545f392a80933767e072c964c2afe371", "first_row": 0, "row_count": 10, "stand_in": null}', '{"key": "exports/55a44e088eca454a9a6b7f2f5e40b28e/shard-0-1/part", "size": 804, "row_count": 10, "widths": [17, 11, 6, 6, 19, 9, 3, 8], "fingerprints": 10, "fingerprints_sha256": "0eb0e1c1e9259c5f7823f28f4f71f66cba6174ff8941cc54a55eff4f9e8c3b37", "mark_bits": 120.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (18, 'f419c5dfe2b84a3d93315c2ddae84482', 'shard', 1, '{"keys": "exports/f419c5dfe2b84a3d93315c2ddae84482/dispatch-0-1/1", "keys_sha256": "776bef875b2938781cda4e803c966fbc78e66ded9bdf46eef14b9ba731893f76", "first_row": 10, "row_count": 10, "stand_in": null}', '{"key": "exports/f419c5dfe2b84a3d93315c2ddae84482/shard-1-1/part", "size": 905, "row_count": 10, "widths": [], "fingerprints": 10, "fingerprints_sha256": "d43f78dc6ec7049c04da4e5cea652c5043d6f616668657abb61d5a762422e854", "mark_bits": 66.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (28, 'e2f2e23415fb411aa63855643f58f7db', 'shard', 1, '{"keys": "exports/e2f2e23415fb411aa63855643f58f7db/dispatch-0-1/1", "keys_sha256": "d23616189c3473f17ffaa922a1a2c2c5ae827f5273732c2ad37703557f30b9a2", "first_row": 10, "row_count": 10, "stand_in": null}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step VALUES (22, '55a44e088eca454a9a6b7f2f5e40b28e', 'shard', 2, '{"keys": "exports/55a44e088eca454a9a6b7f2f5e40b28e/dispatch-0-1/2", "keys_sha256": "d19b150b1e0069a5d60fb1472115fd16aeb23c61a3571dd1d040165106c0bd69", "first_row": 20, "row_count": 4, "stand_in": null}', '{"key": "exports/55a44e088eca454a9a6b7f2f5e40b28e/shard-2-1/part", "size": 466, "row_count": 4, "widths": [17, 11, 6, 5, 19, 9, 3, 8], "fingerprints": 4, "fingerprints_sha256": "bc0377e57fbfb416f196baaa7631d2af14e4b4bfed7575faac1ac0e93c58fa1e", "mark_bits": 48.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (24, '55a44e088eca454a9a6b7f2f5e40b28e', 'finalize', 0, '{"stand_in": null}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step VALUES (27, 'e2f2e23415fb411aa63855643f58f7db', 'shard', 0, '{"keys": "exports/e2f2e23415fb411aa63855643f58f7db/dispatch-0-1/0", "keys_sha256": "608ad2370288ec349a87367b0d19547c88c1f0e48849edef7cbc51058cc568ac", "first_row": 0, "row_count": 10, "stand_in": null}', '{"key": "exports/e2f2e23415fb411aa63855643f58f7db/shard-0-1/part", "size": 928, "row_count": 10, "widths": [], "fingerprints": 10, "fingerprints_sha256": "80bd941437c6c5a0c1b840d5cd12d006c815823613310e38dfbdd0e3a3beb4f3", "mark_bits": 68.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (29, 'e2f2e23415fb411aa63855643f58f7db', 'shard', 2, '{"keys": "exports/e2f2e23415fb411aa63855643f58f7db/dispatch-0-1/2", "keys_sha256": "42dd2b23cd60be178f52f6dc0927fb47439fe554b42a9cec0802f0fb63782a6f", "first_row": 20, "row_count": 4, "stand_in": null}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step VALUES (30, 'b2167a80064d4328861632fa261d75a2', 'shard', 0, '{"keys": "exports/b2167a80064d4328861632fa261d75a2/dispatch-0-1/0", "keys_sha256": "2a0374b2cc1737cac67d90944c3563b56018a852a0b8e7d63dc04c66f90cf09c", "first_row": 0, "row_count": 10, "stand_in": null}', '{"key": "exports/b2167a80064d4328861632fa261d75a2/shard-0-1/part", "size": 793, "row_count": 10, "widths": [17, 11, 6, 5, 19, 9, 3, 8], "fingerprints": 10, "fingerprints_sha256": "9b412acc6390d19b10b4024e425dfe92bc6ddd68379683b1d5d943be5e7989ba", "mark_bits": 120.0}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (26, 'b2167a80064d4328861632fa261d75a2', 'dispatch', 0, '{}', '{}', 1, NULL, 'sample-host:6076');
INSERT INTO public.tb_export_step VALUES (31, 'b2167a80064d4328861632fa261d75a2', 'shard', 1, '{"keys": "exports/b2167a80064d4328861632fa261d75a2/dispatch-0-1/1", "keys_sha256": "63f7b4fbd4bb6013c970c7fa9b213a35f7d95fea20fbdcb16546971f0bcd7f58", "first_row": 10, "row_count": 10, "stand_in": null}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step VALUES (32, 'b2167a80064d4328861632fa261d75a2', 'shard', 2, '{"keys": "exports/b2167a80064d4328861632fa261d75a2/dispatch-0-1/2", "keys_sha256": "831daf714f4bcd6ecc6a9345ed22cffb9c058be9e1b02f8a7adf5565666ca61c", "first_row": 20, "row_count": 4, "stand_in": null}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step VALUES (33, 'c99793c4a2724f649ba6564912d4c508', 'dispatch', 0, '{}', NULL, 0, '2026-03-01 01:01:00-03:30', NULL);
INSERT INTO public.tb_export_step_up_lock VALUES ('', 'bob', 0, '2026-03-01 01:16:00-03:30', '2026-03-01 01:01:00-03:30');
INSERT INTO public.tb_export_store VALUES ('345f200ae08dc185eb4d3609373c906b');
INSERT INTO public.tb_export_task VALUES ('c3d9981ad5904f2e8bacda4e84bac969', 'a80168689adf952de9e58bc0d3f04b7b', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'csv', 'excel', NULL, '{"week": 1}', '{"filters":{"week":1},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:00:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.12cd71bd11d122f0fc2944e50f65d15e25b067ce8bc27326a7116824e5d678cf', 'expired', NULL, 24, 24, 0, 3, 3, 'Sample_orders-f70f96d98af8.csv', NULL, 2123, '03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515', '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', '2026-03-01 01:00:00-03:30', '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, true, '03e0ed76bafefea0616ff1a4a63067bc146fe9378bb6dda469746512e81f4515', '{"v": 1, "layers": ["quoting", "ledger"], "field": "number", "bits_per_row": 6.7}', NULL, 'ledger/c3d9981ad5904f2e8bacda4e84bac969/657d7d892c3f280ad3e91a4413ccff6e', '50b1046f8715f1544df82065cd1057fc89bfa8d3585b1fff2f447886cfa9186d', '2031-03-02 00:30:00-03:30');
INSERT INTO public.tb_export_task VALUES ('e2f2e23415fb411aa63855643f58f7db', '4e374655d6fbd039b65f1f4c2afa99c6', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'csv', 'excel', NULL, '{"week": 6}', '{"filters":{"week":6},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.2416d71eb36c38c63318afdcc2bd68e05843d0b76b58107643f8837a97f84ce3', 'processing', NULL, 24, 24, 0, 3, 1, 'Sample_orders-76eb4ec8096c.csv', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', NULL, NULL, '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_task VALUES ('c99793c4a2724f649ba6564912d4c508', '809b1e764327bdcca771acb768c9b437', '', 'bob', 'Sample Bob', '203.0.113.7', 'sample-browser', 'orders', 'csv', 'excel', NULL, '{"week": 8, "note": "urgent"}', '{"filters":{"week":8,"note":"urgent"},"resolved_fields":["number","phone","status","total","placed_at","courier","note","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Note","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"bob","name":"Sample Bob","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[2]},"filter_scope":"all","probing":true,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.b4630d5c0baa72c6a17fcd0fc523033f5e9bd553a014ee2cdde12e56679bc454', 'pending', NULL, 14, 14, 0, 0, 0, 'Sample_orders-da0ecf680ef0.csv', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', NULL, NULL, '[{"guard": "step_up", "code": "sensitive_fields", "en": "It has sensitive fields: Note.", "zh": "\u5305\u542b\u654f\u611f\u5b57\u6bb5\uff1aNote\u3002"}, {"guard": "step_up", "code": "guarded_filter", "en": "It filters on a masked or sensitive field.", "zh": "\u7b5b\u9009\u6761\u4ef6\u6d89\u53ca\u8131\u654f\u6216\u654f\u611f\u5b57\u6bb5\u3002"}]', '{"challenge_id": "8da747ca7b166d32ee977c6ef1d86dd4", "trace_id": "69b53d1faff6d9604bc6613a8491c479", "method": "password"}', NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_task VALUES ('2d1a5cd1f2a04725829a9e50fe983e5e', '905ff7069304499f774bdfc88d348f4a', '', 'bob', 'Sample Bob', '203.0.113.7', 'sample-browser', 'orders', 'xlsx', 'excel', 'Sample reason', '{"up_to_week": 2}', '{"filters":{"up_to_week":2},"resolved_fields":["number","phone","status","total","placed_at","courier","note","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Note","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"bob","name":"Sample Bob","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[2]},"filter_scope":"all","probing":false,"row_limit":52,"needs_approval":true,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.459d63140eb172c8d0670026fac50440f4b20c275ed58a382958fbfcbb86972e', 'awaiting_approval', NULL, 48, 48, 0, 0, 0, 'Sample_orders-acfe386da92c.xlsx', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', NULL, '2026-03-02 01:01:00-03:30', '[{"guard": "step_up", "code": "needs_approval", "en": "It needs approval.", "zh": "\u672c\u6b21\u5bfc\u51fa\u9700\u8981\u5ba1\u6279\u3002"}, {"guard": "step_up", "code": "sensitive_fields", "en": "It has sensitive fields: Note.", "zh": "\u5305\u542b\u654f\u611f\u5b57\u6bb5\uff1aNote\u3002"}, {"guard": "approval", "code": "many_rows", "en": "It has 48 rows, more than 30.", "zh": "\u5171 48 \u884c\uff0c\u8d85\u8fc7 30 \u884c\u3002"}]', '{"challenge_id": "0c04ac118fcc6cc4aef005b80f251d75", "trace_id": "2d1416d57ac9228894b38442c0a33683", "method": "password"}', NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_task VALUES ('0aec5d3847c44de9b0f544bfc9c404c8', 'e7db3ce62549f42afaadd67b54040e86', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'xlsx', 'excel', NULL, '{"week": 2}', '{"filters":{"week":2},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.6127df86a69235d61e53b8bbe70da6cf76c7b143dbef9f9c4951ab5e55042180', 'completed', NULL, 24, 24, 0, 3, 3, 'Sample_orders-83823257d07b.xlsx', 'exports/0aec5d3847c44de9b0f544bfc9c404c8/3f88f6b2a5d6f9ffb374abb1be26ca68', 12247, '6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c', '2026-03-01 01:01:00-03:30', '2026-03-01 01:01:00-03:30', '2026-03-01 01:31:00-03:30', '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, true, '6672d6416cb735e731a710a69e504486da929b942a4aed814d6c8c805bfc9a3c', '{"v": 1, "layers": ["property", "defined_name", "style_name", "note", "footer", "background", "colour", "ledger"], "field": "number", "bits_per_row": 12.0}', 'NP48-T8J4-46RA', 'ledger/0aec5d3847c44de9b0f544bfc9c404c8/0349fa148535584478820c66a0caad46', '2f71e002d43e479edd7e405b8649b309602f696ff9c747e7364b34af3d1e3dd0', '2031-03-02 01:01:00-03:30');
INSERT INTO public.tb_export_task VALUES ('31315ca850e242ca8aa234a5a78f0e87', '2fc132b278904471bf12f0f58a14be70', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'csv', 'excel', NULL, '{"week": 3}', '{"filters":{"week":3},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.d8ed5b3e9d8018622c1306d7ebc7e2d5e540245774526fed194e48a8186618ef', 'failed', '{"code": "unreadable_value", "en": "In the row with key ''98'', the value of Total is not a number of a size that can be shown. Have it mended, or filter that row out.", "zh": "\u4e3b\u952e\u4e3a ''98'' \u7684\u6570\u636e\u4e2d\uff0c\u201cTotal\u201d\u7684\u503c\u4e0d\u662f\u53ef\u663e\u793a\u7684\u6570\u5b57\uff0c\u8bf7\u4fee\u6b63\u6570\u636e\u6216\u901a\u8fc7\u7b5b\u9009\u6392\u9664\u8be5\u884c\u3002"}', 24, 24, 0, 3, 0, 'Sample_orders-e7bb668b0d57.csv', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', '2026-03-01 01:01:00-03:30', NULL, '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_task VALUES ('55a44e088eca454a9a6b7f2f5e40b28e', '9df75ef0b862e52f7a82a1d12bafc344', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'xlsx', 'excel', NULL, '{"week": 5}', '{"filters":{"week":5},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.5a1d60f14927614ab9c08cf149f2d45911a287f0f647072e8a809ca863bb80bc', 'processing', NULL, 24, 24, 0, 3, 3, 'Sample_orders-c48ea17bc1b4.xlsx', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', NULL, NULL, '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_task VALUES ('f419c5dfe2b84a3d93315c2ddae84482', '4c11c69a17cbb31537ae4f55de7a5385', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'csv', 'excel', NULL, '{"week": 4}', '{"filters":{"week":4},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.8efe3ca62801fa8354870337e45c937e7739540c895d035148fedd0a49013951', 'processing', NULL, 24, 24, 0, 3, 3, 'Sample_orders-2e03da375b02.csv', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', NULL, NULL, '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_task VALUES ('b2167a80064d4328861632fa261d75a2', '033a366555d7de56670e84d1120735e5', '', 'ann', 'Sample Ann', '203.0.113.7', 'sample-browser', 'orders', 'xlsx', 'excel', NULL, '{"week": 7}', '{"filters":{"week":7},"resolved_fields":["number","phone","status","total","placed_at","courier","items"],"resolved_headers":["Number","Phone","Status","Total","Placed","Courier","Item 1","Item 2"]}', '{"version":1,"scene":"orders","declaration":"3ddd7820f089169e9ce58f3b7cf8b136a138e5daff1e33e52d54caf6c84ed77a","viewer":{"id":"ann","name":"Sample Ann","tenant":null,"attributes":{}},"as_of":"2026-03-01T04:31:00Z","timezone":"Asia/Shanghai","language":"en","link_base":"","on_screen":false,"scope":{"in":"shop","values":[1]},"filter_scope":"all","probing":false,"row_limit":30,"needs_approval":false,"encrypted":false,"marked":true,"contact":{"email":null,"phone":null,"language":"en"},"blank_fields":[],"field_scopes":{},"slots":{"items":2}}', '1.754faa70.70ff46166f6a3027aa9869ddfb9ff93c135c901f6b71a822936cd9cc3a2a181b', 'processing', NULL, 24, 24, 0, 3, 1, 'Sample_orders-3d71d30ca157.xlsx', NULL, NULL, NULL, '2026-03-01 01:01:00-03:30', NULL, NULL, '[]', NULL, NULL, NULL, NULL, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tb_export_version VALUES ('0005');
INSERT INTO public.tb_export_worker VALUES ('sample-host:6076', '2026-03-01 01:02:00-03:30');
INSERT INTO public.tb_role_export_field_permission VALUES (1, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'number', '');
INSERT INTO public.tb_role_export_field_permission VALUES (2, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'phone', '');
INSERT INTO public.tb_role_export_field_permission VALUES (3, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'status', '');
INSERT INTO public.tb_role_export_field_permission VALUES (4, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'total', '');
INSERT INTO public.tb_role_export_field_permission VALUES (5, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'placed_at', '');
INSERT INTO public.tb_role_export_field_permission VALUES (6, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'courier', '');
INSERT INTO public.tb_role_export_field_permission VALUES (7, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'sales', 'orders', 'items', '');
INSERT INTO public.tb_role_export_field_permission VALUES (8, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'number', '');
INSERT INTO public.tb_role_export_field_permission VALUES (9, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'phone', '');
INSERT INTO public.tb_role_export_field_permission VALUES (10, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'status', '');
INSERT INTO public.tb_role_export_field_permission VALUES (11, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'total', '');
INSERT INTO public.tb_role_export_field_permission VALUES (12, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'placed_at', '');
INSERT INTO public.tb_role_export_field_permission VALUES (13, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'courier', '');
INSERT INTO public.tb_role_export_field_permission VALUES (14, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'note', '');
INSERT INTO public.tb_role_export_field_permission VALUES (15, '2026-03-01 00:30:00-03:30', '2026-03-01 00:30:00-03:30', NULL, 'admin', 'admin', 'support', 'orders', 'items', '');
INSERT INTO public.tb_role_export_limit VALUES ('', 'sales', 'orders', 100);
SELECT pg_catalog.setval('public.tb_export_key_number_seq', 1, true);
SELECT pg_catalog.setval('public.tb_export_message_id_seq', 1, false);
SELECT pg_catalog.setval('public.tb_export_step_id_seq', 33, true);
SELECT pg_catalog.setval('public.tb_role_export_field_permission_id_seq', 15, true);
ALTER TABLE ONLY public.tb_export_audit_checkpoint
    ADD CONSTRAINT pk_tb_export_audit_checkpoint PRIMARY KEY (id);
ALTER TABLE ONLY public.tb_export_audit_event
    ADD CONSTRAINT pk_tb_export_audit_event PRIMARY KEY (seq);
ALTER TABLE ONLY public.tb_export_audit_reader
    ADD CONSTRAINT pk_tb_export_audit_reader PRIMARY KEY (name);
ALTER TABLE ONLY public.tb_export_counter
    ADD CONSTRAINT pk_tb_export_counter PRIMARY KEY (name, labels);
ALTER TABLE ONLY public.tb_export_denial_window
    ADD CONSTRAINT pk_tb_export_denial_window PRIMARY KEY (subject);
ALTER TABLE ONLY public.tb_export_key
    ADD CONSTRAINT pk_tb_export_key PRIMARY KEY (number);
ALTER TABLE ONLY public.tb_export_message
    ADD CONSTRAINT pk_tb_export_message PRIMARY KEY (id);
ALTER TABLE ONLY public.tb_export_signal
    ADD CONSTRAINT pk_tb_export_signal PRIMARY KEY (kind, subject);
ALTER TABLE ONLY public.tb_export_step
    ADD CONSTRAINT pk_tb_export_step PRIMARY KEY (id);
ALTER TABLE ONLY public.tb_export_step_up
    ADD CONSTRAINT pk_tb_export_step_up PRIMARY KEY (id);
ALTER TABLE ONLY public.tb_export_step_up_lock
    ADD CONSTRAINT pk_tb_export_step_up_lock PRIMARY KEY (tenant, account_id);
ALTER TABLE ONLY public.tb_export_task
    ADD CONSTRAINT pk_tb_export_task PRIMARY KEY (id);
ALTER TABLE ONLY public.tb_export_ticket
    ADD CONSTRAINT pk_tb_export_ticket PRIMARY KEY (digest);
ALTER TABLE ONLY public.tb_export_worker
    ADD CONSTRAINT pk_tb_export_worker PRIMARY KEY (name);
ALTER TABLE ONLY public.tb_role_export_field_permission
    ADD CONSTRAINT pk_tb_role_export_field_permission PRIMARY KEY (id);
ALTER TABLE ONLY public.tb_role_export_limit
    ADD CONSTRAINT pk_tb_role_export_limit PRIMARY KEY (tenant, role_id, scene);
ALTER TABLE ONLY public.tb_export_version
    ADD CONSTRAINT tb_export_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.tb_export_step
    ADD CONSTRAINT uq_step UNIQUE (task_id, stage, number);
CREATE INDEX ix_audit_checkpoint_seq ON public.tb_export_audit_checkpoint USING btree (seq, id);
CREATE INDEX ix_audit_event_account_id ON public.tb_export_audit_event USING btree (tenant, account_id, seq);
CREATE INDEX ix_audit_event_at ON public.tb_export_audit_event USING btree (tenant, at, seq);
CREATE INDEX ix_audit_event_content_sha256 ON public.tb_export_audit_event USING btree (tenant, content_sha256, seq);
CREATE INDEX ix_audit_event_scene ON public.tb_export_audit_event USING btree (tenant, scene, seq);
CREATE INDEX ix_audit_event_sha256 ON public.tb_export_audit_event USING btree (tenant, sha256, seq);
CREATE INDEX ix_audit_event_task_id ON public.tb_export_audit_event USING btree (tenant, task_id, seq);
CREATE INDEX ix_audit_event_trace_id ON public.tb_export_audit_event USING btree (tenant, trace_id, seq);
CREATE INDEX ix_audit_event_type ON public.tb_export_audit_event USING btree (tenant, type, seq);
CREATE INDEX ix_message_due ON public.tb_export_message USING btree (medium, due_at);
CREATE INDEX ix_role_export_scene ON public.tb_role_export_field_permission USING btree (role_id, scene);
CREATE INDEX ix_step_due ON public.tb_export_step USING btree (due_at);
CREATE INDEX ix_task_ledger ON public.tb_export_task USING btree (ledger_expires_at);
CREATE INDEX ix_task_owner ON public.tb_export_task USING btree (tenant, owner_id, created_at);
CREATE INDEX ix_task_status ON public.tb_export_task USING btree (status, expires_at);
CREATE UNIQUE INDEX uq_role_export_field ON public.tb_role_export_field_permission USING btree (role_id, scene, field_key, tenant) WHERE (deleted_at IS NULL);
CREATE TRIGGER insert_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.tb_export_audit_checkpoint FOR EACH STATEMENT EXECUTE FUNCTION public.exportgate_insert_only();
ALTER TABLE public.tb_export_audit_checkpoint ENABLE ALWAYS TRIGGER insert_only;
CREATE TRIGGER insert_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.tb_export_audit_event FOR EACH STATEMENT EXECUTE FUNCTION public.exportgate_insert_only();
ALTER TABLE public.tb_export_audit_event ENABLE ALWAYS TRIGGER insert_only;
ALTER TABLE ONLY public.tb_export_step
    ADD CONSTRAINT fk_tb_export_step_task_id FOREIGN KEY (task_id) REFERENCES public.tb_export_task(id);
ALTER TABLE ONLY public.tb_export_ticket
    ADD CONSTRAINT fk_tb_export_ticket_task_id FOREIGN KEY (task_id) REFERENCES public.tb_export_task(id);
