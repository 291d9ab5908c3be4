from .api import create_app as create_app
from .client import Client as Client
