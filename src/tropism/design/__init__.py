"""Models of systems and software: machines, architectures, requirements and reliability."""
