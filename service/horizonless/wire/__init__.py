"""What routes share: fields, and the way from JSON to arrays and back."""
