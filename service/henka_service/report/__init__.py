"""Reports: one HTML file each, which holds its data and the page's own chart code, and loads nothing."""
