"""Reading recorded data from text files: tables of any layout, JSON records, and errors that say where."""
