"""Fine-tuning and pretraining, on one loop."""
