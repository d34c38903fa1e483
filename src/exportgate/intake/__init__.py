"""From a request to a task: step-up, approvals, and what the account has exported lately."""
