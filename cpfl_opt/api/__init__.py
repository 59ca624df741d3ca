"""One function a command. These pick the method, and hold no mathematics."""
