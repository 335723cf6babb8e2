"""MOSIP's biometric SDK service, for irises. It keeps nothing between requests."""
