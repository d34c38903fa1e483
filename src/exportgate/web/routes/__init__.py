"""The routes. They translate HTTP and decide nothing."""
