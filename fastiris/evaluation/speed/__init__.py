"""What ``fastiris bench`` measures: each stage, searches of growing galleries, and what they save a matcher."""
