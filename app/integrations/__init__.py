"""What other systems read and push."""
