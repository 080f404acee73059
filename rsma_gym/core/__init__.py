"""What every problem family shares: its declaration, its simulator and the shells around that."""
