"""The lists that the main pane can show. They make rows and columns, and draw nothing."""
