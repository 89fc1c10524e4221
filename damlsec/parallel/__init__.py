"""Running tasks on several cores or machines."""
