"""Running the chapters and compiling the book."""
