from .serving import serve

serve()
