"""What leaves Creepage as a file: PDFs, spreadsheets and calendars."""
