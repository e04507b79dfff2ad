"""One reader for every table of text, whichever instrument or spreadsheet wrote it."""
