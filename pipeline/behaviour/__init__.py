"""What each side did with the same inputs, and how the two differ. Nothing here touches a cluster."""
