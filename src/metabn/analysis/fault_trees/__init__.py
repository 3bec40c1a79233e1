"""The questions of fault trees, on any network: importance measures and minimal cut sets."""
