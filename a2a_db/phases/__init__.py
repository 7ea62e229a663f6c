"""Where an agent stands on its journey, what moves it, and the evidence on who is writing."""
