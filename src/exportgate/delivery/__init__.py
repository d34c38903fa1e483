"""How files reach the people who may have them."""
