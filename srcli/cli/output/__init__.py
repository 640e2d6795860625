"""What is printed: tables and pictures for people, records for scripts."""
