"""What annotation tools export: doccano, Label Studio, Rasa, and tokens with their tags."""
