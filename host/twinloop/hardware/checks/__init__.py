"""What `twinloop doctor` looks at. No check moves a servo or writes to a supply."""
