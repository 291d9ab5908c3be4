# Paths are relative to the folder of sources. Aspects need no entry.
concerns:
  logging:
    matching: ['\bLOG\b']
  fines:
    elements: [library.Member.fine, library.Desk.takeBack]
