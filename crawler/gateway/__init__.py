"""The one way to ask a server: under its robots.txt, at its pace, with its cookies."""
