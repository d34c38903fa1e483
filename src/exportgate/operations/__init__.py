"""What operators do to a deployment: pause it, restore it, and explain an account's access."""
