"""The Python interface. `nearkin` exports its public names."""
