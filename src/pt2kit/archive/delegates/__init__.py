"""ExecuTorch's lowered modules."""
