"""Where tree models send missing and unseen values."""
