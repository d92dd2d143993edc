"""The description of Isomem's public interface, and the tools that turn it into code."""
