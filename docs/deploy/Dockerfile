# From the project's root: docker build -f docs/deploy/Dockerfile -t evalplatform .
FROM python:3.13-slim
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[postgres,s3]" \
    && useradd --create-home evalplatform \
    && install -d -o evalplatform -m 700 /data
USER evalplatform
ENV EVALPLATFORM_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["evalplatform"]
CMD ["serve", "--host", "0.0.0.0"]
