"""One report model, and its Markdown, HTML and JSON views."""
