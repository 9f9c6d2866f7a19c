"""What every floor needs: errors, notices, options, text and threads."""
