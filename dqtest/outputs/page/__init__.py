"""report.html: one file that needs no network, and its figures as files of their own."""
