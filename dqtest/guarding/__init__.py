"""Derives a guard from the measured harm, writes it for both libraries, and proves it."""
