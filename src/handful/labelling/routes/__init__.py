"""What the page can ask and change. It is private: only the page that ships with it calls it."""
