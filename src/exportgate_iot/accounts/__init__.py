"""Who someone is, and what their roles and their shop let them see."""
