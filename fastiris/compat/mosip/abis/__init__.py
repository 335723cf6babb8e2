"""MOSIP's ABIS interface, specification 0.9: a gallery behind two queues of an ActiveMQ broker."""
