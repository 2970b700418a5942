"""What the tests in the guest share. conftest.py has the fixtures."""
