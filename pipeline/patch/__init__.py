"""Reading patches as people save them, and finding where each hunk belongs. It needs no git."""
