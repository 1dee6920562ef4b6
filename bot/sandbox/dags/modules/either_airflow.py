"""The names that moved between Airflow 2 and 3."""

from airflow import __version__

MAJOR = int(__version__.partition(".")[0])

if MAJOR == 2:
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task_group
    from airflow.models.param import Param
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import BranchPythonOperator, PythonOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
    from airflow.utils.task_group import TaskGroup
else:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
    from airflow.sdk import DAG, Asset, Param, TaskGroup, task_group

__all__ = [
    "DAG",
    "MAJOR",
    "Asset",
    "BranchPythonOperator",
    "EmptyOperator",
    "ExternalTaskMarker",
    "ExternalTaskSensor",
    "Param",
    "PythonOperator",
    "TaskGroup",
    "TriggerDagRunOperator",
    "task_group",
]
