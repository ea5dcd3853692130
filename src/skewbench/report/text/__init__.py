"""Generated prose for the terminal and the HTML report."""
