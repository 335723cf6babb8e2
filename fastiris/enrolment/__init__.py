"""Who may be added under which id: the one policy of enroll, merge, import and rename."""
