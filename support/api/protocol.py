"""How the API reads requests and words its errors."""

from rest_framework.negotiation import DefaultContentNegotiation as AlwaysJSON
from rest_framework.parsers import JSONParser as JSONObjectParser
