"""Images, records, folders and manifests."""
