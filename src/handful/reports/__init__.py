"""Figures for people to read: tables, charts, workbooks and self-contained pages."""
