"""Fine-tuning for the tasks that have a head of their own."""
