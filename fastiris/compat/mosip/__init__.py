"""Adapters for MOSIP, the platform of national ID programmes: its biometric SDK service, and its ABIS interface."""
