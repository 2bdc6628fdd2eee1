"""Find the rules people keep repeating to their coding agents, and grade them."""

import os

# ONNX Runtime uploads usage events and stores a device id unless this is set before it loads.
# Its `disable_telemetry_events` comes too late to stop either.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
