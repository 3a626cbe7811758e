# The collector. docs/deployment.md says how to run it.
FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src/
RUN python -m pip install --no-cache-dir "/source[server]"
RUN mkdir /data && chown 10001 /data
USER 10001
VOLUME /data
ENV DENIABLE_DATABASE=/data/deniable.db
EXPOSE 8000
ENTRYPOINT ["deniable", "serve", "--host", "0.0.0.0"]
CMD ["/survey.toml"]
