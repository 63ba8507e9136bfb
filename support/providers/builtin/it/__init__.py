"""The IT desk: passwords, access, devices and tickets."""
